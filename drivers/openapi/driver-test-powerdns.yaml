# For `caisson driver test`, with the variables of tests/services/servers.py.
variables: [TEST_POWERDNS_URL]
drivers:
  dns:
    source: openapi
    config:
      baseUrl: ${TEST_POWERDNS_URL}/api/v1
      document: ${TEST_POWERDNS_URL}/api/docs
      overlay: powerdns
    allow: { http: ["${TEST_POWERDNS_URL}/api"] }
    # The test server's reads never lag.
    limits: { readLag: 0s }
    credentials:
      - for: ${TEST_POWERDNS_URL}
        headers: { X-API-Key: "${TEST_POWERDNS_KEY}" }
resources:
  parent: { type: dns.server_zone, config: { name: conformance.test., kind: Native } }
  child: { type: dns.server_zone, config: { name: sub.conformance.test., kind: Native } }
samples:
  zone:
    type: dns.server_zone
    create: { name: conformance-a.test., kind: Native, account: one }
    update: { account: two }
    replace: { name: conformance-b.test. }
    invalid: { name: "not a name." }
  rrset:
    type: dns.server_zone_rrset
    create:
      zone_id: ${parent.id}
      name: www.sub.conformance.test.
      type: A
      ttl: 60
      records: [{ content: 192.0.2.2 }, { content: 192.0.2.1 }]
    update: { ttl: 120, records: [{ content: 192.0.2.3 }] }
    replace: { name: web.sub.conformance.test. }
    invalid: { records: [{ content: no address }] }
    otherScope: { zone_id: "${child.id}" }
  metadata:
    type: dns.server_zone_metadata
    create: { zone_id: "${parent.id}", kind: X-TEAM, metadata: [one] }
    update: { metadata: [two, three] }
    replace: { kind: X-OWNER }
    invalid: { kind: NO-SUCH-KIND }
    otherScope: { zone_id: "${child.id}" }
  cryptokey:
    type: dns.server_zone_cryptokey
    create: { zone_id: "${parent.id}", keytype: ksk, algorithm: ecdsa256, active: true }
    update: { active: false }
    replace: { algorithm: ed25519 }
    invalid: { algorithm: no-such-algorithm }
    skip:
      recovery: the server gives these objects no name
      unknown-outcome: the server gives these objects no name
  tsigkey:
    type: dns.server_tsigkey
    create: { name: conformance-a, algorithm: hmac-sha256, key: b25lIG9uZSBvbmUg }
    update: { key: dHdvIHR3byB0d28g }
    replace: { name: conformance-b }
    invalid: { algorithm: no-such-algorithm }
  autoprimary:
    type: dns.server_autoprimary
    create: { ip: 192.0.2.10, nameserver: ns.conformance.test., account: one }
    replace: { ip: 192.0.2.11 }
    invalid: { ip: "" }
