# Paths are relative to this file.
state: sluice-data
timezone: Asia/Shanghai

# What all profiles share.
defaults:
  phone: {column: phone, country: CN}
  region: {province: province, area_code: area_code, table: regions.csv}
  cooldown: {days: 90, max: 1, scope: all}

# One for each survey. With only one, --profile can be left out.
profiles:
  nps:
    phone: {mobile_only: true}
