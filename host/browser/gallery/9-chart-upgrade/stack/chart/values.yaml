image: registry.example.com/storefront
replicas: 1
