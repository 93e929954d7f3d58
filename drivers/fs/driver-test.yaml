drivers:
  fs:
    allow: { write: [out] }
resources:
  folder: { type: fs.directory, config: { path: out/notes } }
samples:
  text:
    type: fs.file
    create: { path: "${folder.path}/deep/a.txt", content: one }
    update: { content: two }
    replace: { path: "${folder.path}/b.txt" }
    invalid: { contentBase64: dHdv }
  private:
    type: fs.file
    create: { path: ./out/key.bin, contentBase64: AP8A, mode: 0600 }
    update: { mode: 0400 }
    invalid: { path: elsewhere/key.bin }
  directory:
    type: fs.directory
    create: { path: out/one/two }
    update: { mode: 0700 }
    replace: { path: out/three }
    invalid: { mode: 0600 }
