apiVersion: v2
name: disk
version: 1.0.0
