# Totals by customer, the commonest tags, and a rewrite of every note.
def total: [.items[] | .count * .price] | add;

(map(select(.paid)) | group_by(.customer)
  | map({customer: .[0].customer, orders: length, spent: (map(total) | add | floor)})
  | sort_by(-.spent) | .[:20]),
([.[].tags[]] | group_by(.) | map({key: .[0], value: length}) | sort_by(-.value, .key) | .[:20] | from_entries),
([.[].items[].name] | unique | map(select(test("^s.*ing$"))) | length),
(.[] | {id, words: (.note | split(" ") | length), label: "\(.customer)/\(.tags | join("+"))"})
