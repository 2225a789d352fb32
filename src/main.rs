#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    share_allocator_with_openssl();
    let print_panic = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        if !ldhealth::rdf::catches_panics() {
            print_panic(panic);
        }
    }));
    ldhealth::cli::main()
}

/// A TLS handshake makes hundreds of small allocations, at which the C library's allocator is slow.
fn share_allocator_with_openssl() {
    use std::ffi::{c_char, c_int, c_void};

    // OpenSSL passes the file and line of each call as well.
    unsafe extern "C" fn allocate(size: usize, _: *const c_char, _: c_int) -> *mut c_void {
        unsafe { mimalloc::sys::mi_malloc(size) }
    }
    unsafe extern "C" fn resize(block: *mut c_void, size: usize, _: *const c_char, _: c_int) -> *mut c_void {
        unsafe { mimalloc::sys::mi_realloc(block, size) }
    }
    unsafe extern "C" fn free(block: *mut c_void, _: *const c_char, _: c_int) {
        unsafe { mimalloc::sys::mi_free(block) }
    }
    unsafe extern "C" {
        fn CRYPTO_set_mem_functions(
            allocate: unsafe extern "C" fn(usize, *const c_char, c_int) -> *mut c_void,
            resize: unsafe extern "C" fn(*mut c_void, usize, *const c_char, c_int) -> *mut c_void,
            free: unsafe extern "C" fn(*mut c_void, *const c_char, c_int),
        ) -> c_int;
    }
    // SAFETY: no other thread runs yet. OpenSSL refuses the change if it has allocated anything.
    unsafe { CRYPTO_set_mem_functions(allocate, resize, free) };
}
