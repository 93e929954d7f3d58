apiVersion: v2
name: negative-zero
version: 1.0.0
