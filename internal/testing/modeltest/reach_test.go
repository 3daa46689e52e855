package modeltest

import "github.com/onceberg/onceberg/internal/testing/testsite"

// mustReach returns what the share of histories has to come to at least once, or the generator has lost its aim.
func mustReach() []string {
	names := []string{"effects run", "moves compared with no upkeep", "comparisons ended by a refusal", "reverts that a delete kept rows out of"}
	names = append(names, "states with deletion vectors", "vectors that lost positions", "updated rows that kept their IDs")
	for _, way := range testsite.AllWays {
		names = append(names, "fault "+string(way))
	}
	for _, when := range []moment{whileReading, beforeCommit, afterCommit} {
		names = append(names, "overtaken "+string(when))
	}
	for kind, outcomes := range wantedOutcomes {
		for _, how := range outcomes {
			names = append(names, string(kind)+" -> "+string(how))
		}
	}
	return names
}

var wantedOutcomes = map[verb][]outcome{
	"write replace":         {committed, skipped, conflict, held, rejected},
	"write append":          {committed, skipped, conflict, held},
	"write dynamic":         {committed, skipped, held},
	"write merge":           {committed, skipped, held},
	"--on-conflict replace": {committed, skipped},
	"--on-conflict append":  {committed, skipped},
	"--on-conflict dynamic": {committed, skipped},
	"--on-conflict merge":   {committed, skipped},
	"write overwrite":       {committed, skipped, held},
	"write changes":         {committed, skipped, conflict, held},
	"write changes --stage": {staged},
	"delete":                {committed, skipped, conflict, held},
	"delete --before":       {committed, skipped},
	addColumn:               {committed, skipped},
	renameColumn:            {committed},
	dropColumn:              {committed},
	widenColumn:             {committed},
	upgrade:                 {committed},
	rewriteColumn:           {committed},
	"write --reapply":       {committed, skipped, conflict},
	"write --stage":         {staged, skipped},
	"write --part":          {staged, skipped},
	backfill:                {committed, skipped, conflict},
	publish:                 {committed, skipped, notFound},
	discard:                 {committed, skipped},
	revert:                  {committed, skipped, refused},
	revertBackfill:          {committed},
	revertDay:               {committed, skipped},
	revertSnapshot:          {committed, skipped},
	"revert --block":        {committed},
	rollback:                {committed, skipped, refused},
	rollbackLast:            {committed},
	compact:                 {committed, skipped},
	expire:                  {committed, skipped},
	orphans:                 {committed},
	theyInsert:              {committed},
	theyDelete:              {committed},
	theyRollBack:            {committed},
	theyExpire:              {committed},
	theyAdd:                 {committed},
	theyRename:              {committed},
	theyWiden:               {committed},
	theyDrop:                {committed},
}
