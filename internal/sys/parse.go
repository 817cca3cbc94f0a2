package sys

// Cut splits s at the first separator, like strings.Cut.
func Cut(s string, separator byte) (before, after string, found bool) {
	for i := range len(s) {
		if s[i] == separator {
			return s[:i], s[i+1:], true
		}
	}
	return s, "", false
}

// Trim removes the white space at both ends of s.
func Trim(s string) string {
	for len(s) > 0 && s[0] <= ' ' {
		s = s[1:]
	}
	for len(s) > 0 && s[len(s)-1] <= ' ' {
		s = s[:len(s)-1]
	}
	return s
}

// Digits reads the number that starts s, in base 10 or 16. It stops before a digit
// that would overflow.
func Digits(s string, base uintptr) (n uintptr, rest string) {
	for ; s != "" && n <= (^uintptr(0)-(base-1))/base; s = s[1:] {
		digit := uintptr(s[0] - '0')
		if digit > 9 {
			digit = uintptr(s[0]|0x20-'a') + 10
		}
		if digit >= base {
			break
		}
		n = n*base + digit
	}
	return n, s
}

// Number is Digits in base 10, or after 0x in base 16.
func Number(s string) (n uintptr, rest string) {
	if digits, isHex := CutPrefix(s, "0x"); isHex {
		return Digits(digits, 16)
	}
	return Digits(s, 10)
}
