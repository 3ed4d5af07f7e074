image: nginx:never-ready
