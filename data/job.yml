# A made-up shop system. Its store needs:
#   rekey init --kind order:integer --kind customer:integer --kind invoice:integer --scoped invoice
input: .
out-dir: ../out
tables:
  - files: customers.csv
    id: customer=customer_id

  - files: orders.csv
    id: [order=order_id, customer=customer_id]
    no-create: customer

  # Each shop numbers its invoices from 7001.
  - files: "invoices/**/*.csv"
    id: [invoice=invoice_no, order=order_id]
    scope: invoice=shop
    no-create: order

  - files: tickets.csv
    id: [customer=customer_id, order=subject]
    match: 'subject=order (\d+)'
    drop: email
