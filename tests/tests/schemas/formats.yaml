# Every format that a CRD knows. Each property's `examples` are sent to both sides, valid or not.
type: object
properties:
  bson: {type: string, format: bsonobjectid, examples: [507f1f77bcf86cd799439011, 507f1f77]}
  uri: {type: string, format: uri, examples: ["https://a.example/b c?d", /path, "mailto:a@b", a.example, "http://a b/", "http://a:x/", "/%zz"]}
  email: {type: string, format: email, examples: [a@b, "Ann <a@b.example>", '"a b"@c', a, a@, a..b@c, "a b@c", "a@b (Ann)"]}
  hostname: {type: string, format: hostname, examples: [a.example, a, a-b, ab-c, ab-c.de, -a.de, a.b, a.d3, bücher.de, a..de, ""]}
  ipv4: {type: string, format: ipv4, examples: [10.0.0.1, 010.0.0.1, 256.0.0.1, 1.2.3, "::ffff:1.2.3.4", "::1"]}
  ipv6: {type: string, format: ipv6, examples: ["::1", "fe80::1%eth0", 1.2.3.4, "1::2::3"]}
  cidr: {type: string, format: cidr, examples: [10.0.0.1/8, "::/0", 10.0.0.0/33, 10.0.0.0, 10.0.0.0/08]}
  mac: {type: string, format: mac, examples: ["00:00:5e:00:53:01", 00-00-5e-00-53-01, 0000.5e00.5301, "00:00:5e", "00:00-5e:00:53:01"]}
  uuid: {type: string, format: uuid, examples: [123e4567-e89b-12d3-a456-426614174000, 123E4567E89B12D3A456426614174000, 123e4567-]}
  uuid3: {type: string, format: uuid3, examples: [123e4567-e89b-32d3-0456-426614174000, 123e4567-e89b-12d3-a456-426614174000]}
  uuid4: {type: string, format: uuid4, examples: [123e4567-e89b-42d3-a456-426614174000, 123e4567-e89b-42d3-0456-426614174000, x]}
  uuid5: {type: string, format: uuid5, examples: [123e4567-e89b-52d3-B456-426614174000, 123e4567-e89b-42d3-a456-426614174000]}
  isbn: {type: string, format: isbn, examples: ["0321751043", 978-0321751041, "0321751044"]}
  isbn10: {type: string, format: isbn10, examples: [0-8044-2957-X, 978-0321751041]}
  isbn13: {type: string, format: isbn13, examples: [978 0321751041, "9780321751042"]}
  card: {type: string, format: creditcard, examples: [4111 1111 1111 1111, "378282246310005", 4111 1111 1111 1112, "0000000000000000"]}
  ssn: {type: string, format: ssn, examples: [111-11-1111, "111111111", 11-111-1111]}
  hex: {type: string, format: hexcolor, examples: ["#fff", FFFFFF, "#ffff"]}
  rgb: {type: string, format: rgbcolor, examples: ["rgb(0, 128,255)", "rgb(0,0,256)", "rgb(00,0,0)"]}
  byte: {type: string, format: byte, examples: [YQ==, YQ, "", a-b_, Y===]}
  password: {type: string, format: password, examples: [anything]}
  date: {type: string, format: date, examples: ["2024-02-29", "2023-02-29", "2024-2-9"]}
  duration: {type: string, format: duration, examples: [1h30m, 3 days, "0", "5", soon, P1D]}
  dateTime:
    type: string
    format: date-time
    examples: ["2024-01-01T10:00:00Z", "2024-01-01t10:00:00.5+02:00", "2024-01-01T10:00:00", "2024-01-01T24:00:00Z", "2024-01-01"]
  unknown: {type: string, format: paint, examples: [anything]}
