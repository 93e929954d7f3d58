apiVersion: v2
name: storefront
version: 2.0.0
appVersion: "2.0"
