name: site

drivers:
  fs: { allow: { write: [out] } }
  random: {}

resources:
  # Was `index`. Its path shows that it is the same file.
  home_page:
    type: fs.file
    protected: true
    config:
      path: out/index.html
      content: "<h1>Hello</h1>\n"

  # A random value has no identity, so it needs `movedFrom`.
  session_key:
    type: random.password
    movedFrom: key
    config: { length: 32 }
