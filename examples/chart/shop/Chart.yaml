apiVersion: v2
name: shop
description: A web server with a password of its own
version: 1.0.0
