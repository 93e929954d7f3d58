apiVersion: v2
name: language
version: 1.0.0
