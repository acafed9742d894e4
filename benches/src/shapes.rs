//! The same call trees for every timer.

/// The scopes in one call of each shape's function.
pub const SCOPES: u64 = 64;

#[derive(Clone, Copy)]
pub struct Shapes {
    pub leaf: fn(),
    pub depth_8: fn(),
    pub siblings_64: fn(),
    /// Its number of scopes depends on the walk.
    pub binary_tree: fn(crate::walks::Walk),
}

/// Makes the shapes from a macro that, given a name, perhaps a parameter, and a body,
/// defines a timed function.
#[macro_export]
macro_rules! shapes {
    ($function:ident) => {{
        $function!(leaf {});
        $function!(level_1 { level_2() });
        $function!(level_2 { level_3() });
        $function!(level_3 { level_4() });
        $function!(level_4 { level_5() });
        $function!(level_5 { level_6() });
        $function!(level_6 { level_7() });
        $function!(level_7 { level_8() });
        $function!(level_8 {});
        $crate::shapes::Shapes {
            leaf: || (0..$crate::shapes::SCOPES).for_each(|_| leaf()),
            depth_8: || (0..$crate::shapes::SCOPES / 8).for_each(|_| level_1()),
            siblings_64: $crate::shapes!($function:
                a0 a1 a2 a3 a4 a5 a6 a7 b0 b1 b2 b3 b4 b5 b6 b7 c0 c1 c2 c3 c4 c5 c6 c7
                d0 d1 d2 d3 d4 d5 d6 d7 e0 e1 e2 e3 e4 e5 e6 e7 f0 f1 f2 f3 f4 f5 f6 f7
                g0 g1 g2 g3 g4 g5 g6 g7 h0 h1 h2 h3 h4 h5 h6 h7),
            binary_tree: $crate::binary_tree!($function),
        }
    }};
    ($function:ident: $($name:ident)*) => {{
        $($function!($name {});)*
        || { $($name();)* }
    }};
}
