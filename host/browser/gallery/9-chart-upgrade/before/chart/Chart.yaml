apiVersion: v2
name: storefront
version: 1.4.0
appVersion: "1.4"
