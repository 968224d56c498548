state: sluice-data

sinks:
  crm: {url: "sqlite:survey.db"}

senders:
  sh:                     # Shanghai may send only its own customers
    rules: [{tag: not_shanghai, column: province, in: [上海]}]

profiles:
  nps:
    phone: {country: CN}
    person: customer_id   # survey a customer once, whatever their number
    hold_above: 0.5       # hold a list if more than half of its rows fail
    rules:
      - {tag: no_shop, column: shop, lookup: {file: shops.csv, take: [shop_name]}}
    sample:
      by: [province]
      quotas: {广东: 10, 上海: 10, 北京: 10, 四川: 10}
      per: month          # all the month's lists share these quotas
    split: {cati: 70, ivr: 30}
    expect:
      senders: [gd, sh, bj, sc]
      every: month
      by: "1 00:00"       # so that a list is late on any day. A real deadline is more like by: 5
    outcomes: {接通: contacted, 无人接听: free, 空号: invalid, 拒访: dnd}
    report:
      by: [province]
      metrics: [{name: customers, distinct: customer_id}]
    deliver:
      - {sink: crm, table: cati, when: {column: audit_channel, in: [cati]}}
      - {sink: crm, table: ivr, when: {column: audit_channel, in: [ivr]}}
