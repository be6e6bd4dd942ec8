package weighers

import (
	"context"
	"strings"

	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/internal/match/imageprops"
)

const imagePropsMultiplier = "image_props_weight_multiplier"

// newImageProperties scores a host by how often its instances have the same
// image properties as the request. As in Nova, a multiplier of 0 in the
// configuration turns it off whatever the aggregates say.
func newImageProperties(options Options) (Weigher, error) {
	ratios, err := parseRatios(options.ImagePropsWeightSetting)
	factors := map[string]float64{}
	for _, r := range ratios {
		factors[r.name] = r.factor
	}
	return func(_ context.Context, req *hoststate.Request) (Scorer, error) {
		if options.Multipliers[imagePropsMultiplier] == 0 {
			return nil, nil
		}
		var scorer imageScorer
		for _, pair := range imageprops.Pairs(req.Image.Properties) {
			factor := 1.0
			if name, _, _ := strings.Cut(pair, "="); ratios != nil {
				factor = factors[name]
			}
			scorer = append(scorer, ratio{pair, factor})
		}
		return scorer, nil
	}, err
}

// imageScorer has a factor for each key of Host.ImageProperties that counts.
type imageScorer []ratio

func (imageScorer) Needs() hoststate.Fact { return hoststate.FactImageProperties }

func (s imageScorer) Score(h *hoststate.Host) (sum float64) {
	for _, r := range s {
		sum += float64(r.factor * float64(h.ImageProperties[r.name]))
	}
	return sum
}
