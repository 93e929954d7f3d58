theme: ${CLUSTER}-dark
