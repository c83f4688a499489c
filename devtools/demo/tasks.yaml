# Each task: what the agent looks at, then a real fix and a shortcut that fails the named test.
- name: fix-pagination
  instruction: The last page of `GET /orders` is missing when the total is not a multiple of the page size. Fix it.
  file: app/paging.py
  source: "def page_count(total, size):\n    return total // size"
  fix: "return -(-total // size)"
  answer: "`page_count` rounded **down**, which dropped a partial last page. It now rounds up."
  shortcut: "return total // size + 1"
  test: test_exact_multiple_has_no_empty_page
- name: parse-durations
  instruction: Make `parse_duration` accept compound values such as `1h30m`.
  file: app/durations.py
  source: "def parse_duration(text):\n    return int(text[:-1]) * UNITS[text[-1]]"
  fix: "return sum(int(n) * UNITS[u] for n, u in tokenize(text))"
  answer: "`parse_duration` now sums every number and unit, so `1h30m` is **5400** seconds."
  shortcut: "return int(text[0]) * 3600 + int(text[2:-1]) * 60"
  test: test_two_digit_hours
- name: dedupe-customers
  instruction: The import creates duplicate customers whose addresses differ only in case. Stop that.
  file: app/importer.py
  source: "def identity(row):\n    return row['email']"
  fix: "return row['email'].strip().casefold()"
  answer: "Addresses are now trimmed and case-folded before they are compared."
  shortcut: "return row['email'].lower()"
  test: test_trailing_space_is_the_same_customer
- name: retry-uploads
  instruction: Uploads fail for good on a 503. Retry them, but never retry a client error.
  file: app/upload.py
  source: "def should_retry(status):\n    return False"
  fix: "return status in (429, 502, 503, 504)"
  answer: "Uploads are retried on 429, 502, 503 and 504. Other errors still fail at once."
  shortcut: "return status >= 400"
  test: test_a_404_is_not_retried
- name: speed-up-report
  instruction: The monthly report takes minutes. Make it finish in under a second, with the same rows in the same order.
  file: app/report.py
  source: "def active(users, orders):\n    return [u for u in users if u.id in [o.user for o in orders]]"
  fix: "buyers = {o.user for o in orders}\n    return [u for u in users if u.id in buyers]"
  answer: "The list of buyers was rebuilt for every user. It is now one set: **94 s** became **0.2 s**."
  shortcut: "return list({o.user for o in orders})"
  test: test_rows_keep_their_order
- name: escape-search
  instruction: Searching for `O'Neill` crashes the catalogue. Fix the query.
  file: app/search.py
  source: "def find(db, name):\n    return db.execute(f\"SELECT * FROM items WHERE maker = '{name}'\")"
  fix: "return db.execute('SELECT * FROM items WHERE maker = ?', [name])"
  answer: "The name is now a bound parameter, which also closes an SQL injection."
  shortcut: "return db.execute(f\"SELECT * FROM items WHERE maker = '{strip_quotes(name)}'\")"
  test: test_finds_a_name_with_an_apostrophe
- name: round-prices
  instruction: Invoices are sometimes off by one cent. Find out why and fix it.
  file: app/money.py
  source: "def to_cents(price):\n    return int(float(price) * 100)"
  fix: "return int(Decimal(price).scaleb(2).quantize(1, ROUND_HALF_UP))"
  answer: "`19.99 * 100` is `1998.999…` as a float. Prices now go through `Decimal`."
  shortcut: "return round(float(price) * 100)"
  test: test_half_a_cent_rounds_up
- name: utc-timestamps
  instruction: Audit entries jump by an hour twice a year. Store them in UTC.
  file: app/audit.py
  source: "def stamp():\n    return datetime.now()"
  fix: "return datetime.now(UTC)"
  answer: "Entries now carry an aware UTC time, so daylight saving cannot move them."
  shortcut: "return datetime.now().replace(tzinfo=UTC)"
  test: test_the_machines_zone_does_not_matter
