# Helm's reader takes all of this, although YAML 1.2 does not.
apiVersion: example.com/v1
kind: Zebra
metadata: { name: sloppy }
block:
{{ toYaml "one\ntwo" }}
json: {
	"indented": [
		"with tabs"
	]
}
---
# The comment keeps the indentation of the next line.
  apiVersion: example.com/v1
  kind: Zebra
ignored: true
