apiVersion: v2
name: shop
description: A web application that needs a database
version: 1.0.0
