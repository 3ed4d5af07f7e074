image: nginx:1.29-alpine
greeting: Hello
