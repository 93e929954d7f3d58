# The defaults of the chart in which each generated or recorded case runs.
text: hello world
blank: ""
zero: 0
count: 3
large: 10000000
ratio: 2.5
enabled: true
disabled: false
nothing: null
none: []
bare: {}
names: [web, db, cache, db]
mixed: [1, two, null, true, [3], {k: v}]
image: {repository: nginx, tag: "1.25", pullSecrets: [{name: a}, {name: b}]}
nested: {a: {b: {c: deep, blank: ""}, list: [1, 2]}, a10: x, a2: z}
snippet: "{{ .Values.text | upper }}"
