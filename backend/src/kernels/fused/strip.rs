//! The strip: the vectors that a fused loop holds, and how they are transposed to put one block in each lane.

use pulp::Simd;

/// With more vectors than this, a strip would leave AVX2 too few registers to work in.
pub(super) const VECTORS: usize = 8;

pub(super) type Strip<S> = [<S as Simd>::f64s; VECTORS];

/// Makes an array from an expression for each index of a strip.
///
/// A strip stays in registers only if nothing indexes it by a variable. With a loop or a closure in place of this
/// macro, that would be up to the optimiser.
macro_rules! each_vector {
    (|$index:ident| $vector:expr) => {
        each_vector!(@ $index $vector; 0 1 2 3 4 5 6 7)
    };
    (@ $index:ident $vector:expr; $($value:literal)+) => {
        [$({
            let $index: usize = $value;
            $vector
        }),+]
    };
}
pub(super) use each_vector;

/// A strip is some squares, each of as many vectors as a vector has lanes.
pub(super) trait Transpose: Simd {
    /// Returns the first element of each vector of one square, then the second of each, and so on. The rest of the
    /// result means nothing.
    ///
    /// One square at a time leaves the strip its registers.
    fn transpose(self, strip: Strip<Self>, square: usize) -> Strip<Self>;
}

#[cfg(target_arch = "x86_64")]
impl Transpose for pulp::x86::V3 {
    #[inline(always)]
    fn transpose(self, strip: Strip<Self>, square: usize) -> Strip<Self> {
        const LOWER_HALVES: i32 = 0x20;
        const UPPER_HALVES: i32 = 0x31;

        let avx = self.avx;
        let [a, b, c, d] = bytemuck::cast::<_, [[std::arch::x86_64::__m256d; 4]; 2]>(strip)[square];
        let even = [avx._mm256_unpacklo_pd(a, b), avx._mm256_unpacklo_pd(c, d)];
        let odd = [avx._mm256_unpackhi_pd(a, b), avx._mm256_unpackhi_pd(c, d)];
        let rows = [
            avx._mm256_permute2f128_pd::<LOWER_HALVES>(even[0], even[1]),
            avx._mm256_permute2f128_pd::<LOWER_HALVES>(odd[0], odd[1]),
            avx._mm256_permute2f128_pd::<UPPER_HALVES>(even[0], even[1]),
            avx._mm256_permute2f128_pd::<UPPER_HALVES>(odd[0], odd[1]),
        ];
        bytemuck::cast([rows, rows])
    }
}

#[cfg(target_arch = "x86_64")]
impl Transpose for pulp::x86::V4 {
    #[inline(always)]
    fn transpose(self, strip: Strip<Self>, _square: usize) -> Strip<Self> {
        const EVEN_QUARTERS: i32 = 0b10_00_10_00;
        const ODD_QUARTERS: i32 = 0b11_01_11_01;

        // Each round sends the even parts of neighbouring vectors to the strip's first half, and the odd parts to
        // its second. The parts are elements in the first round, and quarters of a vector in the other two.
        let avx = self.avx512f;
        let mut vectors: [std::arch::x86_64::__m512d; VECTORS] = bytemuck::cast(strip);
        vectors = each_vector!(|index| {
            let [a, b] = [vectors[index % 4 * 2], vectors[index % 4 * 2 + 1]];
            if index < 4 { avx._mm512_unpacklo_pd(a, b) } else { avx._mm512_unpackhi_pd(a, b) }
        });
        for _round in 0..2 {
            vectors = each_vector!(|index| {
                let [a, b] = [vectors[index % 4 * 2], vectors[index % 4 * 2 + 1]];
                if index < 4 {
                    avx._mm512_shuffle_f64x2::<EVEN_QUARTERS>(a, b)
                } else {
                    avx._mm512_shuffle_f64x2::<ODD_QUARTERS>(a, b)
                }
            });
        }
        bytemuck::cast(vectors)
    }
}
