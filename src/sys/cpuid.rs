//! What an x86-64 processor and its hypervisor say about the time stamp counter (TSC).
//!
//! In a virtual machine each CPUID instruction traps, so [`Cpu::read`] runs at most six.

/// The facts that CPUID gives about the TSC.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Cpu {
    /// The TSC ticks at one rate in every power state.
    pub has_invariant_tsc: bool,
    pub hypervisor: Hypervisor,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Hypervisor {
    /// The OS runs on the hardware, or is Hyper-V's root partition, which never migrates.
    None,
    Kvm {
        has_stable_clock: bool,
    },
    HyperV {
        has_invariant_tsc_privilege: bool,
    },
    Xen {
        tsc_mode: u32,
    },
    Other,
}

/// Returns EAX, EBX, ECX and EDX for a leaf.
type Query<'a> = &'a dyn Fn(u32) -> [u32; 4];

impl Cpu {
    /// Asks this processor. On other architectures it promises nothing.
    pub fn read() -> Self {
        Self::decode(&cpuid)
    }

    fn decode(query: Query<'_>) -> Self {
        const POWER_LEAF: u32 = 0x8000_0007;
        let has_invariant_tsc =
            query(0x8000_0000)[0] >= POWER_LEAF && has_bit(query(POWER_LEAF)[3], 8);
        let is_virtual = has_bit(query(1)[2], 31);
        // KVM and Xen move their own leaves up by 0x100 when they also imitate Hyper-V.
        let identify = || [0x4000_0100, 0x4000_0000].into_iter().find_map(|at| identify(query, at));
        let hypervisor =
            if is_virtual { identify().unwrap_or(Hypervisor::Other) } else { Hypervisor::None };
        Self { has_invariant_tsc, hypervisor }
    }
}

/// The hypervisor whose leaves begin at `base`, if it is a known one.
fn identify(query: Query<'_>, base: u32) -> Option<Hypervisor> {
    let [last_leaf, signature @ ..] = query(base);
    let leaf = |offset| (base + offset <= last_leaf).then(|| query(base + offset));
    Some(match signature.map(u32::to_le_bytes).as_flattened() {
        // Linux calls the bit KVM_FEATURE_CLOCKSOURCE_STABLE_BIT.
        b"KVMKVMKVM\0\0\0" => Hypervisor::Kvm { has_stable_clock: has_bit(leaf(1)?[0], 24) },
        // Linux calls the bits HV_CPU_MANAGEMENT and HV_ACCESS_TSC_INVARIANT.
        b"Microsoft Hv" => match leaf(3)? {
            [_, ebx, ..] if has_bit(ebx, 12) => Hypervisor::None,
            [eax, ..] => Hypervisor::HyperV { has_invariant_tsc_privilege: has_bit(eax, 15) },
        },
        b"XenVMMXenVMM" => Hypervisor::Xen { tsc_mode: leaf(3)?[1] },
        _ => return None,
    })
}

fn has_bit(register: u32, bit: u32) -> bool {
    register & (1 << bit) != 0
}

#[cfg(all(target_arch = "x86_64", not(miri)))]
#[allow(unused_unsafe, reason = "the intrinsic is unsafe in older versions of Rust")]
fn cpuid(leaf: u32) -> [u32; 4] {
    // SAFETY: every x86-64 processor has CPUID, and the instruction touches no memory.
    let result = unsafe { std::arch::x86_64::__cpuid_count(leaf, 0) };
    [result.eax, result.ebx, result.ecx, result.edx]
}

#[cfg(not(all(target_arch = "x86_64", not(miri))))]
fn cpuid(_leaf: u32) -> [u32; 4] {
    [0; 4]
}

#[cfg(test)]
mod tests {
    use super::*;

    type Leaf = (u32, [u32; 4]);

    const VIRTUAL: Leaf = (1, [0, 0, 1 << 31, 0]);

    fn decode(leaves: &[Leaf]) -> Cpu {
        Cpu::decode(&|wanted| leaves.iter().find(|leaf| leaf.0 == wanted).map_or([0; 4], |l| l.1))
    }

    fn signature(base: u32, last_offset: u32, text: &[u8; 12]) -> Leaf {
        let word = |index: usize| u32::from_le_bytes(text.as_chunks().0[index]);
        (base, [base + last_offset, word(0), word(1), word(2)])
    }

    #[test]
    fn the_invariant_bit_counts_only_if_its_leaf_exists() {
        for (last_leaf, edx, expected) in
            [(0x8000_0008, 0x100, true), (0x8000_0008, !0x100, false), (0x8000_0004, 0x100, false)]
        {
            let cpu = decode(&[(0x8000_0000, [last_leaf, 0, 0, 0]), (0x8000_0007, [0, 0, 0, edx])]);
            assert_eq!(cpu, Cpu { has_invariant_tsc: expected, hypervisor: Hypervisor::None });
        }
    }

    #[test]
    fn each_hypervisor_is_read_from_its_own_leaves() {
        let kvm = |base| signature(base, 1, b"KVMKVMKVM\0\0\0");
        let hyper_v = signature(0x4000_0000, 6, b"Microsoft Hv");
        let xen = |last_offset| signature(0x4000_0000, last_offset, b"XenVMMXenVMM");
        let stable = |has_stable_clock| Hypervisor::Kvm { has_stable_clock };
        let guest = |has| Hypervisor::HyperV { has_invariant_tsc_privilege: has };
        let cases: [(&[Leaf], Hypervisor); 9] = [
            (&[kvm(0x4000_0000), (0x4000_0001, [0x0100_7efb, 0, 0, 0])], stable(true)),
            (&[kvm(0x4000_0000), (0x4000_0001, [0x0000_7efb, 0, 0, 0])], stable(false)),
            (&[hyper_v, kvm(0x4000_0100), (0x4000_0101, [1 << 24, 0, 0, 0])], stable(true)),
            (&[hyper_v, (0x4000_0003, [0xae7f, 0x003b_8030, 0, 0])], guest(true)),
            (&[hyper_v, (0x4000_0003, [0x2e7f, 0x003b_8030, 0, 0])], guest(false)),
            (&[hyper_v, (0x4000_0003, [0x3fff, 0x002b_b9ff, 0, 0])], Hypervisor::None),
            (&[xen(5), (0x4000_0003, [6, 2, 0, 0])], Hypervisor::Xen { tsc_mode: 2 }),
            (&[xen(2)], Hypervisor::Other),
            (&[signature(0x4000_0000, 16, b"VMwareVMware")], Hypervisor::Other),
        ];
        for (leaves, expected) in cases {
            assert_eq!(decode(&[leaves, &[VIRTUAL]].concat()).hypervisor, expected, "{leaves:x?}");
        }
    }
}
