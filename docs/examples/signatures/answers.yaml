signatures:
  items:
    - {key: "shop/web:1.4.2", error: no signature was found}
    - {key: "shop/web:1.4.3", value: signed}
