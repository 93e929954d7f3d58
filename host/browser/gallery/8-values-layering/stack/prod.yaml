log: { format: json }
replicas: 6
