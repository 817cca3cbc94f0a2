package workload

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
)

// A writer makes up words, a few of them common and most of them rare, as in a real language.
type writer struct {
	*rand.Rand
	words []string
	rank  *rand.Zipf
}

func newWriter() writer {
	const vocabulary = 20000
	w := writer{Rand: rand.New(rand.NewPCG(1, 2)), words: make([]string, vocabulary)}
	w.rank = rand.NewZipf(w.Rand, 1.1, 2, vocabulary-1)
	onsets := strings.Fields("b c d f g h l m n p r s t v w st tr ch sh th pl")
	rhymes := strings.Fields("a e i o u an en in on ar er or at it ou ea ing é")
	for i := range w.words {
		for range 1 + w.IntN(2) + min(i/200, w.IntN(3)) {
			w.words[i] += onsets[w.IntN(len(onsets))] + rhymes[w.IntN(len(rhymes))]
		}
	}
	return w
}

func (w writer) phrase(length int) []string {
	words := make([]string, length)
	for i := range words {
		words[i] = w.words[w.rank.Uint64()]
	}
	return words
}

// text returns about so many kilobytes of prose, with lines of a server's log among it.
func text(kilobytes int) (out []byte) {
	w := newWriter()
	for second := 0; len(out) < kilobytes<<10; second += w.IntN(5) {
		if w.IntN(4) == 0 {
			out = fmt.Appendf(out, "[%02d:%02d:%02d] GET /%s status=%d bytes=%d\n",
				second/3600%24, second/60%60, second%60, strings.Join(w.phrase(3), "/"), 200+100*w.IntN(4), w.IntN(90000))
		} else {
			sentence := strings.Join(w.phrase(4+w.IntN(14)), " ")
			out = fmt.Appendf(out, "%s%s.\n", strings.ToUpper(sentence[:1]), sentence[1:])
		}
	}
	return out
}

// records returns a JSON array of so many orders.
func records(count int) ([]byte, error) {
	type object = map[string]any
	w := newWriter()
	orders := make([]object, count)
	for i := range orders {
		items := make([]object, 1+w.IntN(4))
		for j := range items {
			items[j] = object{"name": w.phrase(1)[0], "count": 1 + w.IntN(9), "price": float64(w.IntN(10000)) / 100}
		}
		orders[i] = object{
			"id": i, "customer": w.words[w.IntN(500)], "paid": w.IntN(5) > 0, "items": items,
			"tags": w.phrase(w.IntN(4)), "note": strings.Join(w.phrase(w.IntN(12)), " ") + "\n",
		}
	}
	return json.Marshal(orders)
}
