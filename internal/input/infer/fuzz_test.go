package infer

import (
	"testing"

	"github.com/onceberg/onceberg/internal/input/record"
)

func FuzzQuickFactsAreTheFacts(f *testing.F) {
	for _, seed := range []string{
		"12", "-1.5", "1.234", "0.234", "-999.999", "1000.000", "123456789012345", "true", "2026-01-02", "2026-01-02 03:04:05.6+01",
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		for locale := range locales {
			o := Observer{Rules: &Rules{}, Locale: locale}
			for _, kind := range []record.Kind{record.Bare, record.String, record.Literal} {
				want := o.factsOf(record.Value{Kind: kind, Text: text}, nil)
				for _, seen := range []facts{isNumber, isBoolean, isDate} {
					if got := o.quickFacts(text, kind, seen); got != 0 && got != want {
						t.Fatalf("got %b, want %b", got, want)
					}
				}
			}
		}
	})
}
