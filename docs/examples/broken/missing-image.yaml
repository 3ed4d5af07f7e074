image: nginx:not-found
