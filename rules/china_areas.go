package rules

// The area codes of China, as ranges, by the length of their local numbers. A few areas have both
// lengths. A test compares the lists with libphonenumber's data.
var (
	sevenDigitAreas = [][2]int{
		{310, 310}, {312, 319}, {335, 335}, {349, 359}, {370, 370}, {372, 376}, {378, 378}, {391, 396}, {398, 398},
		{410, 410}, {412, 419}, {421, 421}, {427, 427}, {429, 429}, {433, 439}, {452, 459}, {464, 464}, {467, 479}, {482, 483},
		{530, 530}, {533, 539}, {543, 543}, {546, 546}, {550, 550}, {552, 559}, {561, 564}, {566, 566}, {570, 570}, {572, 572},
		{578, 578}, {580, 580}, {592, 594}, {596, 599}, {631, 635}, {660, 660}, {662, 663}, {668, 668}, {691, 692},
		{701, 701}, {710, 719}, {722, 722}, {724, 724}, {728, 728}, {730, 730}, {734, 739}, {743, 746}, {750, 754}, {756, 756},
		{758, 759}, {762, 763}, {766, 766}, {768, 768}, {770, 779}, {790, 790}, {792, 799},
		{812, 813}, {816, 818}, {825, 827}, {830, 839}, {851, 859}, {870, 870}, {872, 879}, {883, 883}, {886, 888}, {891, 897},
		{901, 903}, {906, 906}, {908, 909}, {911, 917}, {919, 919}, {930, 939}, {941, 941}, {943, 943}, {951, 955}, {970, 979}, {990, 999},
	}
	eightDigitAreas = [][2]int{
		{10, 10}, {20, 25}, {27, 29}, {311, 311}, {371, 371}, {377, 377}, {379, 379}, {411, 411}, {431, 433}, {435, 435}, {451, 451},
		{510, 519}, {523, 523}, {527, 527}, {531, 532}, {551, 551}, {571, 571}, {573, 577}, {579, 579}, {591, 591}, {595, 595},
		{731, 731}, {754, 755}, {757, 757}, {760, 760}, {769, 769}, {791, 791}, {807, 807}, {851, 851}, {871, 871}, {898, 898},
	}
)

var hasSevenDigits, hasEightDigits = areaSet(sevenDigitAreas), areaSet(eightDigitAreas)

func areaSet(ranges [][2]int) (set [1000]bool) {
	for _, r := range ranges {
		for code := r[0]; code <= r[1]; code++ {
			set[code] = true
		}
	}
	return set
}

// isChineseLandline reports whether a national number of 10 or 11 digits is an area code and a local number of that area's length.
// The length matters because an exchange ignores further digits: 0310-23456781 rings 0310-2345678.
func isChineseLandline(national uint64) bool {
	return hasEightDigits[national/1e8] || national < 1e10 && hasSevenDigits[national/1e7]
}

// OverlongLandline reports whether a number is a Chinese landline with one digit too many for its area, and returns that landline.
func OverlongLandline(number uint64) (line uint64, ok bool) {
	national := number - chinaLong
	if national >= 1e11 || hasEightDigits[national/1e8] || !hasSevenDigits[national/1e8] {
		return 0, false
	}
	return chinaShort + national/10, true
}
