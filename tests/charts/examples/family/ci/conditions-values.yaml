{ "first": { "on": false }, "tags": { "spare": "no boolean" } }
