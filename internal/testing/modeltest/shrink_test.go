package modeltest

import (
	"slices"
	"testing"
)

// shrink returns the simplest history that it can find with the same kind of problem, and how that one went.
func shrink(t *testing.T, h history, r result) (history, result) {
	h.commands = h.commands[:r.reached]
	stillFails := func(commands []command) bool {
		again := history{h.ground, commands}.run(t)
		if again.kind() != r.kind() {
			return false
		}
		h.commands, r = commands, again
		return true
	}
	calm := slices.Clone(h.commands)
	for i := range calm {
		calm[i].faults = nil
	}
	stillFails(calm)
	for progress := true; progress; {
		progress = false
		for i := len(h.commands) - 1; i >= 0; i-- {
			for i < len(h.commands) && slices.ContainsFunc(simplerAt(h.commands, i), stillFails) {
				progress = true
			}
		}
	}
	return h, r
}

// simplerAt returns lists in which one command is gone or simpler, the boldest first.
func simplerAt(commands []command, i int) (lists [][]command) {
	put := func(instead ...command) { lists = append(lists, slices.Concat(commands[:i], instead, commands[i+1:])) }
	c := commands[i]
	put()
	if len(c.meanwhile) > 0 {
		put(c.meanwhile...)
		put(append(slices.Clone(c.meanwhile), c.alone())...)
		put(append([]command{c.alone()}, c.meanwhile...)...)
	}
	for _, simpler := range c.simpler() {
		put(simpler)
	}
	return lists
}

func (c command) simpler() (all []command) {
	try := func(when bool, change func(*command)) {
		if when {
			simpler := c
			change(&simpler)
			all = append(all, simpler)
		}
	}
	for i := range c.faults {
		try(true, func(s *command) { s.faults = slices.Delete(slices.Clone(c.faults), i, i+1) })
	}
	for i := range c.meanwhile {
		for _, list := range simplerAt(c.meanwhile, i) {
			try(true, func(s *command) { s.meanwhile = list })
		}
	}
	try(c.effect != "", func(s *command) { s.effect = "" })
	try(c.dedupe, func(s *command) { s.dedupe = false })
	try(c.reapply, func(s *command) { s.reapply = false })
	try(c.onConflict != "", func(s *command) { s.onConflict = "" })
	try(c.region != "", func(s *command) { s.region = "" })
	try(c.keeps, func(s *command) { s.keeps = false })
	try(c.wide, func(s *command) { s.wide = false })
	try(c.split, func(s *command) { s.split = false })
	try(c.block, func(s *command) { s.block = false })
	try(c.ahead, func(s *command) { s.ahead = false })
	try(c.withLater, func(s *command) { s.withLater = false })
	try(c.column != "" && !c.verb.isForeign() && !c.verb.isAlter(), func(s *command) {
		s.column, s.wide, s.evolve = "", false, false
		s.rows = withoutExtra(c.rows)
	})
	for i, r := range c.rows {
		spare := len(c.rows) > 1 && c.part == 0 && (c.verb != backfill || len(onDay(c.rows, r.day)) > 1)
		try(spare, func(s *command) { s.rows = slices.Delete(slices.Clone(c.rows), i, i+1) })
	}
	return all
}
