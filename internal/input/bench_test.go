package input

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
)

func BenchmarkRead(b *testing.B) {
	for _, format := range []struct{ name, header, row string }{
		{"csv", "id,day,at,customer,amount,status,token,gift\n", "%d,2026-10-01,2026-10-01 00:00:%02d.%06dZ,%d,%.2f,%q,\"%016x\",%t\n"},
		{"jsonl", "", `{"id":%d,"day":"2026-10-01","at":"2026-10-01T00:00:%02d.%06dZ","customer":%d,"amount":%.2f,"status":%q,"token":"%016x","gift":%t}` + "\n"},
	} {
		random := rand.New(rand.NewPCG(1, 2))
		var text strings.Builder
		text.WriteString(format.header)
		for id := range 500_000 {
			fmt.Fprintf(&text, format.row, id, random.IntN(60), random.IntN(1e6), random.IntN(2e6), random.ExpFloat64()*40,
				[]string{"paid", "shipped", "returned"}[random.IntN(3)], random.Uint64(), random.IntN(10) == 0)
		}
		folder := folderOf(b, "orders", text.String())
		b.Run(format.name, func(b *testing.B) {
			b.SetBytes(int64(text.Len()))
			for b.Loop() {
				reader, err := Files([]string{folder}, Options{}).Open(b.Context(), Request{})
				if err != nil {
					b.Fatal(err)
				}
				for reader.Next() {
				}
				if reader.Release(); reader.Err() != nil {
					b.Fatal(reader.Err())
				}
			}
		})
	}
}

func BenchmarkTinyFile(b *testing.B) {
	folder := folderOf(b, "orders", clean)
	for b.Loop() {
		if _, err := readAll(b, Files([]string{folder}, Options{}), Request{}); err != nil {
			b.Fatal(err)
		}
	}
}
