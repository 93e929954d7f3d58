name: shop

drivers:
  kubernetes: {}

stacks:
  web:
    chart: ./chart
    namespace: shop
    values:
      replicas: 2
    wait: true
