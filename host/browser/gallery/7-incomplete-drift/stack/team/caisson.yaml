name: team

resources:
  quota:
    type: fs.file
    config:
      path: out/${values.name}/quota
      content: "cpus = 8\n"
