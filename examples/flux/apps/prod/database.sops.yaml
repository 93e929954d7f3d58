# Shaped like the output of `sops --encrypt`. The ciphertext is made up.
apiVersion: v1
kind: Secret
metadata:
  name: database
  namespace: apps
stringData:
  password: ENC[AES256_GCM,data:ZXhhbXBsZQ==,iv:ZXhhbXBsZQ==,tag:ZXhhbXBsZQ==,type:str]
sops:
  encrypted_regex: ^(data|stringData)$
