numbers: [10000000, 1.0, 0.00001, 1e20, 1e21, 1234567.5, 0755, 0x1f]
words: [yes, "on", "1:20", "1:70", "<<", "2001-01-01", "", " a", "a: b", "a #b", "é", "😀", "a\tb", "~", "1e3"]
keys: { a10: 1, a2: 2, a02: 3, B: 4, _x: 5, "10": 6, "9": 7, x1a: 8, x1-: 9, "y": 10 }
long: "one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen  sixteen: seventeen"
blocks: ["a\nb", "a\n", "a\n\n", " a\nb", "a \nb", "a\tb\nc"]
tables: { list: [{ a: 1 }, { b: { c: [] } }], empty: {}, nested: [[1, 2], []] }
snippet: '{{ define "inner" }}<{{ . }}>{{ end }}{{ include "inner" .Release.Name }}{{ .Values.missing }}'
