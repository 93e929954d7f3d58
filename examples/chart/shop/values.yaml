image: nginx:1.27
replicas: 1
# One is generated if this is empty.
password: ""
