dependencies:
  - { name: disk, version: 1.0.0, condition: disk.enabled }
