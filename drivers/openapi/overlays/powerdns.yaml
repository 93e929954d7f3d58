# PowerDNS Authoritative Server. docs/openapi-powerdns.md describes the types.

defaults:
  # Each change to a zone also rewrites its SOA record, and SQLite takes one writer at a time.
  serialGroup: zones
  fields:
    server_id: { schema: { default: localhost } }
    zone_id: { spelling: dnsName }

types:
  server_zone:
    summary: A DNS zone, without its records.
    create: POST /servers/{server_id}/zones?rrsets=false
    read: GET /servers/{server_id}/zones/{id}?rrsets=false
    # The zone's PATCH changes only records.
    update: { request: "PUT /servers/{server_id}/zones/{id}", style: merge }
    key: [name]
    stateful: true
    repeatableCreate: true
    fields:
      name:
        schema: { pattern: '\.$' }
        required: true
        spelling: anyCase
        onChange: replace
      kind: { required: true }
      masters: { unordered: true }
      catalog: { spelling: anyCase }
      master_tsig_key_ids: { unordered: true }
      slave_tsig_key_ids: { unordered: true }
      soa_edit_api: { removedAs: DEFAULT }
      # These two only give a new zone its first records.
      nameservers: { writeOnly: true, onChange: ignore }
      zone: { writeOnly: true, onChange: ignore }
      # Records are resources of their own, so that no write of a zone can hold any.
      rrsets: false
      type: false
      url: false
      serial: false
      notified_serial: false
      edited_serial: false
    outputs:
      rrsets: false

  server_zone_rrset:
    summary: The records of one name and type in a zone.
    create: &replace_records
      request: PATCH /servers/{server_id}/zones/{zone_id}
      wrap: rrsets[]
      with: { changetype: REPLACE }
    update: *replace_records
    delete:
      request: PATCH /servers/{server_id}/zones/{zone_id}
      wrap: rrsets[]
      fields: [name, type]
      with: { changetype: DELETE }
    # The filter `rrset_name` would hide disabled records, so the whole zone is read.
    list: { request: "GET /servers/{server_id}/zones/{zone_id}", reply: rrsets }
    id: "{name}/{type}"
    # A comment outlives its records.
    goneWhen: { records: [] }
    repeatableCreate: true
    fields:
      # The server also takes `\119ww` for `www`, and `TYPE1` for `A`. A search would not find the
      # set by those, and the create would write over it.
      name:
        schema: { pattern: '^([^\\]|\\[.\\]|\\032)*\.$' }
        spelling: anyCase
      type:
        schema: { pattern: '^([A-Sa-sU-Zu-z][A-Za-z0-9]*|[Tt][A-Xa-x][A-Za-z]*|TYPE6[0-9]{4})$' }
        spelling: anyCase
      records: { schema: { minItems: 1 }, unordered: true }
      records[].disabled: { schema: { default: false } }
      comments: { unordered: true }
      changetype: false
    outputs:
      changetype: false

  server_zone_metadata:
    summary: The values of one kind of a zone's metadata.
    # A POST would add to the values that are there.
    create: &put_metadata PUT /servers/{server_id}/zones/{zone_id}/metadata/{kind}
    update: *put_metadata
    id: kind
    # A kind that was never set reads as an empty list.
    goneWhen: { metadata: [] }
    # The list also has kinds that only the zone's own fields may read or write.
    absent: [{ status: 422, contains: Unsupported metadata kind }]
    fields:
      metadata: { schema: { minItems: 1 }, required: true, unordered: true }

  server_zone_cryptokey:
    summary: A DNSSEC key of a zone.
    # A PUT needs `active`, and publishes the key unless it is told not to.
    update: { fields: [active, published], style: full }
    stateful: true
    fields:
      # A read gives the part that the key now plays, which depends on the zone's other keys.
      keytype: { required: true, writeOnly: true, onChange: replace }
      algorithm:
        spelling: anyCase
        synonyms: { ecdsa256: ECDSAP256SHA256, ecdsa384: ECDSAP384SHA384 }
      published: { removedAs: true }
      privatekey: { secret: true }
      type: false
      dnskey: false
      ds: false
      cds: false

  server_tsigkey:
    summary: A key that signs zone transfers and updates.
    update: { fields: [key], style: merge }
    key: [name]
    repeatableCreate: true
    fields:
      name: { required: true, spelling: dnsName, onChange: replace }
      # A PUT with another algorithm would leave the old key beside the new one.
      algorithm: { required: true, spelling: anyCase, onChange: replace }
      key: { secret: true }

  server_autoprimary:
    summary: A primary server whose notifications may create zones.
    repeatableCreate: true
