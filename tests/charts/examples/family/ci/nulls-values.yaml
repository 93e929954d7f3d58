{ "removable": null, "new": null, "nested": { "removable": null, "new": null }, "first": { "limits": { "cpu": null }, "disk": { "size": null } }, "global": { "region": null } }
