apiVersion: v2
name: hello
description: A server that greets
version: 1.0.0
