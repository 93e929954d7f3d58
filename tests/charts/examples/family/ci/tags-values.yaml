{ "tags": { "backup": true }, "second": { "disk": { "enabled": false } }, "global": { "labels": { "tier": "all" } } }
