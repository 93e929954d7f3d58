name: site

drivers:
  fs: { allow: { write: [out] } }
  random: {}

resources:
  index:
    type: fs.file
    protected: true
    config:
      path: out/index.html
      content: "<h1>Hello</h1>\n"

  key:
    type: random.password
    config: { length: 32 }
