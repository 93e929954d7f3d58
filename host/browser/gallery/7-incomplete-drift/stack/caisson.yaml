name: company

drivers:
  fs: { allow: { write: [out] } }

resources:
  proxy:
    type: fs.file
    config:
      path: out/proxy.conf
      content: |
        listen = 443
        workers = 4

stacks:
  billing: { source: ./team, values: { name: billing } }
  search: { source: ./team, values: { name: search } }
