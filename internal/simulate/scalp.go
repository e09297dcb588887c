package simulate

import (
	"math"
	"strconv"
	"strings"
)

// A site is an electrode seen from above: x runs to the right ear, y to the
// nose, and the ring through Fpz, T7 and Oz has radius 1.
type site struct {
	name string
	x, y float64
}

var names = strings.Fields(`Fp1 Fp2 F7 F3 Fz F4 F8 T7 C3 Cz C4 T8 P7 P3 Pz P4 P8 O1 O2
	FC5 FC1 FC2 FC6 CP5 CP1 CP2 CP6 AF3 AF4 PO3 PO4 Oz Fpz AF7 AFz AF8 F5 F1 F2 F6 FT7 FC3 FCz FC4 FT8
	C5 C1 C2 C6 TP7 CP3 CPz CP4 TP8 P5 P1 P2 P6 PO7 POz PO8 T9 T10 Iz`)

// rows counts quarters of the way from Cz to Fpz.
var rows = map[string]float64{
	"Fp": 4, "AF": 3, "F": 2, "FC": 1, "FT": 1, "C": 0, "T": 0, "CP": -1, "TP": -1, "P": -2, "PO": -3, "O": -4, "I": -5,
}

// layout places electrodes well enough to give rhythms a topography.
func layout(channels int) []site {
	sites := make([]site, channels)
	for i := range sites {
		if channels <= len(names) {
			sites[i] = place(names[i])
			continue
		}
		// A sunflower's spiral covers a disc evenly.
		radius := 1.1 * math.Sqrt((float64(i)+0.5)/float64(channels))
		sin, cos := math.Sincos(float64(i) * math.Pi * (3 - math.Sqrt(5)))
		sites[i] = site{"E" + strconv.Itoa(i+1), radius * cos, radius * sin}
	}
	return sites
}

// place puts an electrode on the line from its row's midline to the ring.
func place(name string) site {
	prefix := strings.TrimRight(name, "z0123456789")
	row := rows[prefix]
	column, _ := strconv.Atoi(name[len(prefix):]) // z is column 0.
	out := float64((column+1)/2) / 4
	if math.Abs(row) == 4 {
		out *= 4 // Fp1 and O1 are on the ring already.
	}
	ringY, ringX := math.Sincos(row * math.Pi / 10)
	if column%2 == 1 {
		ringX = -ringX
	}
	return site{name, out * ringX, (1-out)*row/4 + out*ringY}
}

// nearness is a Gaussian bump of height 1 around a point.
func (s site) nearness(x, y, width float64) float64 {
	return math.Exp(-((s.x-x)*(s.x-x) + (s.y-y)*(s.y-y)) / (2 * width * width))
}
