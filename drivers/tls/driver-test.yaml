drivers:
  tls: {}
resources:
  ca_key: { type: tls.private_key }
  ca:
    type: tls.certificate
    config:
      privateKeyPem: ${ca_key.privateKeyPem}
      subject: { commonName: Test CA }
      isCa: true
      validFor: 1y
  server_key: { type: tls.private_key, config: { algorithm: ed25519 } }
samples:
  key:
    type: tls.private_key
    create: { algorithm: ecdsa-p256 }
    replace: { algorithm: ed25519 }
    invalid: { existing: key.pem }
  request:
    type: tls.certificate_request
    create: { privateKeyPem: "${server_key.privateKeyPem}", dnsNames: [a.internal] }
    update: { subject: { commonName: a } }
    invalid: { dnsNames: ["a.internal:443"] }
  certificate:
    type: tls.certificate
    create:
      privateKeyPem: ${server_key.privateKeyPem}
      ca: { certificatePem: "${ca.certificatePem}", privateKeyPem: "${ca_key.privateKeyPem}" }
      dnsNames: [a.internal]
      validFor: 30d
    update: { ipAddresses: [127.0.0.1] }
    invalid: { ca: { privateKeyPem: "${server_key.privateKeyPem}" } }
