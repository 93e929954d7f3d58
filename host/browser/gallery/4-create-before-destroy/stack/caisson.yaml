name: gateway

drivers:
  fs: { allow: { write: [out] } }

values:
  release: 2 # Was 1.

resources:
  routes:
    type: fs.file
    createBeforeDestroy: true
    replaceOn: ["${values.release}"]
    config:
      path: out/routes.conf
      content: "upstream = app-${values.release}\n"
