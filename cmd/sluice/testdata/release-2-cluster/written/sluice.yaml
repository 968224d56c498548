state: state
timezone: UTC
defaults: {phone: {country: CN}}
kafka: {brokers: ["${BROKER}"], topics: []}
cluster: {name: survey, store: store, node: a, advertise: "http://127.0.0.1:1"}
