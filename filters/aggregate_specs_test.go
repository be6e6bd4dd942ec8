package filters

import "testing"

func TestAggregateInstanceExtraSpecsFilter(t *testing.T) {
	cloud := aggregated(map[string][]texts{
		"both": {{"tier": "gold, silver"}, {"generation": "3"}}, "none": nil,
		"silver": {{"tier": "silver", "generation": "many"}},
	})
	run(t, "AggregateInstanceExtraSpecsFilter", cloud, map[string]scenario{
		"other scopes": {req: withSpecs(texts{"hw:tier": "gold"})},
		"unscoped": {req: withSpecs(texts{"tier": "gold"}), pass: []string{"both"}, reasons: texts{
			"none":   `is in no aggregate that has tier, and the flavor asks for "gold"`,
			"silver": `is in aggregates with tier=silver, and the flavor asks for "gold"`,
		}},
		"any value will do": {
			req: withSpecs(texts{"aggregate_instance_extra_specs:tier": "s!= gold"}), pass: []string{"both", "silver"},
		},
		"across aggregates": {req: withSpecs(texts{"tier": "silver", "generation": ">= 2"}), pass: []string{"both"}},
	})
}
